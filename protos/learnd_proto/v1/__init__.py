"""Version 1 of the gRPC protocol. `make protos` generates the code from the .proto files."""
