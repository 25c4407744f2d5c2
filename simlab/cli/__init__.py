"""The command line. Help must be quick, so anything heavy is imported where it is used."""
