"""Image editors behind one interface, `editor.Editor`."""
