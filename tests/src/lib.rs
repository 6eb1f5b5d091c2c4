//! Fakes of the chat platforms and models, and the scenarios that use them.
