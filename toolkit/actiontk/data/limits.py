"""The largest input that is read. Past a limit, a file is refused at once."""

MAX_PIXELS = 8192 * 8192  # In a frame.
MAX_FRAMES = 100_000  # In a clip that is classified whole. A timeline has no limit.
MAX_PEOPLE = 200  # In a frame.
MAX_JOINTS = 1000  # In a layout.
MAX_CLIP_BYTES = 200 * 2**20  # What one clip's compressed file may expand to.
