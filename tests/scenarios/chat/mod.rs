//! Talking to an agent, in a terminal and in the console.
