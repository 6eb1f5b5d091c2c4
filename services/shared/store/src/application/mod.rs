//! The records that an application keeps, under its own name.
