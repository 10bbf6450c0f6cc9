"""Messages, display, progress bars, bundled resources and atomic writes."""
