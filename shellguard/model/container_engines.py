"""What chooses a container engine, and a compose project in it. None of it can name a program to run."""

ENGINE_OPTIONS = {
    "docker": ("--host", "--context"),
    "podman": (
        *("--url", "--connection", "--root", "--runroot", "--tmpdir", "--volumepath", "--storage-driver"),
        *("--events-backend", "--cgroup-manager", "--network-config-dir"),
    ),
}
# Each with the option that says the same. The first that is set counts.
ENGINE_VARIABLES = {
    "docker": {"DOCKER_HOST": "--host", "DOCKER_CONTEXT": "--context"},
    "podman": {"CONTAINER_HOST": "--url", "CONTAINER_CONNECTION": "--connection"},
}
COMPOSE_VARIABLES = ("COMPOSE_PROJECT_NAME", "COMPOSE_FILE", "CONTAINERS_STORAGE_CONF")
