//! The records that an application keeps, under its own name.
//!
//! An application declares each collection as a constant, such as
//! `const BOOKS: Map<Proto<Book>> = Namespace::new("library").map("books")`, whose key is `library:books`.
//! Reading gives a [`Read`]. Writes and conditions are added to a [`Commit`](crate::Commit).

mod codec;
mod collections;
mod key;
mod queue;
mod read;
#[cfg(test)]
mod tests;

pub use self::codec::{Bytes, Codec, Proto, Text};
pub use self::collections::{Counter, Log, Map, Record, Set, SortedIndex};
use self::key::Key;
pub use self::queue::WorkQueue;
pub use self::read::Read;

/// An application's name, with which all its keys begin.
#[derive(Debug, Clone, Copy)]
pub struct Namespace(&'static str);

impl Namespace {
    pub const fn new(application: &'static str) -> Self {
        Self(application)
    }

    pub const fn record<C>(self, name: &'static str) -> Record<C> {
        Record(Key::new(self.0, name))
    }

    pub const fn map<C>(self, name: &'static str) -> Map<C> {
        Map(Key::new(self.0, name))
    }

    pub const fn log<C>(self, name: &'static str) -> Log<C> {
        Log(Key::new(self.0, name))
    }

    pub const fn counter(self, name: &'static str) -> Counter {
        Counter(Key::new(self.0, name))
    }

    pub const fn set(self, name: &'static str) -> Set {
        Set(Key::new(self.0, name))
    }

    pub const fn sorted_index(self, name: &'static str) -> SortedIndex {
        SortedIndex(Key::new(self.0, name))
    }

    /// The queue into which the router puts the messages that the application claims.
    pub const fn inbox<M>(self) -> WorkQueue<M> {
        WorkQueue::named(self.0)
    }
}
