"""What a model file says about itself."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, StringConstraints

Kind = Literal["missiongnn", "mlp", "pca_rf", "rtfm"]
FORMAT = 1
Names = Annotated[list[Annotated[str, StringConstraints(pattern=r"^\w{1,200}$")]], Field(max_length=200)]


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: int = FORMAT
    kind: Kind
    encoder: str = Field(pattern=r"^[\w-]{1,64}$")  # A fingerprint, or `features-` and a width.
    width: int = Field(gt=0)
    missions: Names  # Those that were on when it was trained. It changes no other's score.
    classes: Annotated[Names, Field(min_length=1)]  # The labels that it was taught.
    paper: bool  # Whether it has its paper's sizes and settings.
    corrects: bool  # Whether it adds to the untrained detector's logits, or replaces them.
    offset: FiniteFloat = 0.0  # Added to its logits, from normal videos that it was not fitted on.
    strength: float = Field(1.0, ge=0, le=1)  # How far a correction has proved itself on held-out videos.
    training: dict[str, Any] = Field(default_factory=dict)
    metrics: dict[str, FiniteFloat | None] = Field(default_factory=dict)
