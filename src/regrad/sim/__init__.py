"""The SAPIEN world, its objects and cameras, and the simulated cell."""

import warnings

# SAPIEN complains on import where there is no GPU; physics and ray casting need none.
warnings.filterwarnings("ignore", message="Failed to find .*(ICD|libvulkan)", module="sapien")
