//! Reads that can share a round trip.

use redis::{Cmd, FromRedisValue, RedisError, Value};

use crate::{Store, StoreError};

type Parse<T> = Box<dyn FnOnce(&mut dyn Iterator<Item = Value>) -> Result<T, StoreError> + Send>;

/// A read that has not been made yet.
#[must_use = "nothing is read until `run` is called"]
pub struct Read<T> {
    commands: Vec<Cmd>,
    parse: Parse<T>,
}

impl<T: 'static> Read<T> {
    pub(super) fn new<Reply: FromRedisValue + 'static>(
        command: Cmd,
        parse: fn(Reply) -> Result<T, StoreError>,
    ) -> Self {
        let parse: Parse<T> = Box::new(move |replies| {
            parse(redis::from_redis_value(replies.next().unwrap_or(Value::Nil)).map_err(RedisError::from)?)
        });
        Self { commands: vec![command], parse }
    }

    /// A read of nothing, which needs no command.
    pub(super) fn empty() -> Self
    where
        T: Default,
    {
        Self { commands: Vec::new(), parse: Box::new(|_| Ok(T::default())) }
    }

    /// Makes both reads in one round trip, this one first. Someone else's commit can come between them.
    pub fn and<U: 'static>(mut self, next: Read<U>) -> Read<(T, U)> {
        self.commands.extend(next.commands);
        let (first, second) = (self.parse, next.parse);
        Read { commands: self.commands, parse: Box::new(|replies| Ok((first(replies)?, second(replies)?))) }
    }

    pub async fn run(self, store: &Store) -> Result<T, StoreError> {
        let mut replies: Vec<Value> = Vec::new();
        if !self.commands.is_empty() {
            let mut pipeline = redis::pipe();
            for command in self.commands {
                pipeline.add_command(command);
            }
            replies = store.pipeline(&pipeline).await?;
        }
        (self.parse)(&mut replies.into_iter())
    }
}
