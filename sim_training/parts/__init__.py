"""What a lab must build for a task: solids to print, and a drawing of where they stand."""
