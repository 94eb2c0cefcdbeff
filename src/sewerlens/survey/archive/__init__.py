"""Many surveys: finding them, their sheet, and inspecting each once."""
