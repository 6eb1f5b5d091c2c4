//! Pure judgement on what it is handed.
