"""A file for each simulator. Each imports its SDK inside its methods, which run in a worker."""
