//! The runner as an agent: one message in, one reply out, and no words of its own.
