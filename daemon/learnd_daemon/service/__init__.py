"""The running daemon: gRPC handlers, rendering, start-up and shutdown."""
