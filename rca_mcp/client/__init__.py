"""The other end of the wire: configuring a client, calling a server, and replaying a script against one."""
