"""The one family of errors that users see."""


class MeshkinError(Exception):
    """Something the user can put right. The message names the thing and the cure."""
