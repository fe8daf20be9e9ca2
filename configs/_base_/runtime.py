"""Nothing, since seeding, logging and checkpoints have defaults. Users' configs may name it as a base."""
