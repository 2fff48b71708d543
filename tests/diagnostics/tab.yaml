steps:
	- invert
