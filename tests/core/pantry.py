"""A toy resource: a key-value service, which is no file. Real services are built on the same seam."""

from shellguard.resources.service import Service, Unreachable
from shellguard.store.state import State


class Pantry(Service):
    kind, title = "pantry", "pantry"

    def __init__(self):
        self.shelves = {}
        self.is_locked = False

    def read(self, visit):
        if visit.address not in self.shelves:
            raise Unreachable("there is no such shelf")
        shelf = self.shelves[visit.address]
        return {key: State("file", size=len(value), content=visit.batch.add(value)) for key, value in shelf.items()}

    def write(self, visit, steps):
        if self.is_locked:
            raise Unreachable("it is locked")
        shelf = self.shelves[visit.address]
        for step in steps:
            if step.after:
                shelf[step.path] = visit.context.store.objects.read(step.after.content)
            else:
                del shelf[step.path]
