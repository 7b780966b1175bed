"""The wording of every remark, by subject."""
