"""The process that keeps imports, the journal and the watchers warm. It only ever saves time."""
