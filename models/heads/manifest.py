"""What a trained head's file says about itself."""

from typing import Annotated, Literal

from pydantic import Field, FiniteFloat, StringConstraints

from models.container import About

Kind = Literal["missiongnn", "mlp", "pca_rf", "rtfm"]
Names = Annotated[list[Annotated[str, StringConstraints(pattern=r"^\w{1,200}$")]], Field(max_length=200)]


class Manifest(About):
    kind: Kind
    encoder: str = Field(pattern=r"^[\w-]{1,64}$")  # A fingerprint, or `features-` and a width.
    width: int = Field(gt=0)
    missions: Names  # Those that were on when it was trained. It changes no other's score.
    classes: Annotated[Names, Field(min_length=1)]  # The labels that it was taught.
    corrects: bool  # Whether it adds to the untrained detector's logits, or replaces them.
    offset: FiniteFloat = 0.0  # Added to its logits, from normal videos that it was not fitted on.
    strength: float = Field(1.0, ge=0, le=1)  # How far a correction has proved itself on held-out videos.
