"""What the store refuses, in words fit for a user. The API gives each its status."""


class StoreError(Exception):
    pass


class NotFoundError(StoreError):
    pass


class ConflictError(StoreError):
    """The request is sound, but not in the present state."""


class InvalidError(StoreError):
    """The request names something that cannot be."""
