"""The engines that run a Stan program."""
