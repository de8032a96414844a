"""Things to put on the table: procedural families and users' meshes."""
