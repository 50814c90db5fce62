"""From QSM files, tables and stores to one labelled feature Dataset."""
