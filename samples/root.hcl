# Shared by every unit under live/. None declares a backend, so torq keeps each one's state.
inputs = {
  parent = trimsuffix(get_env("TMPDIR", "/tmp"), "/")
}
