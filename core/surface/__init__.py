"""From any triangle soup to a clean surface, and on to a proxy of fixed size."""
