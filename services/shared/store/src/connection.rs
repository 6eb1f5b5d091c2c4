//! The connection to Redis, and the few ways in which this crate sends commands.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures::future::BoxFuture;
use prost::Message;
use redis::aio::{ConnectionManager, ConnectionManagerConfig};
use redis::{Client, Cmd, FromRedisValue, Pipeline, Script, ScriptInvocation, Value};

use crate::StoreError;
use crate::objects::{ObjectReader, ObjectSource};
use crate::prefix::{Prefix, words};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// Longer than any blocking read, and than a slow disk's sync.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(10);
pub(crate) const SCAN_BATCH: usize = 1000;

static WRITE: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("write.lua")));

/// One team's part of a Redis, on a shared connection that reconnects by itself. Cheap to clone.
#[derive(Clone)]
pub struct Store {
    pub(crate) client: Client,
    pub(crate) prefix: Prefix,
    pub(crate) objects: ObjectReader,
    connection: ConnectionManager,
}

impl Store {
    /// Connects, and upgrades a store of an earlier format. It refuses one that a newer version wrote.
    pub fn connect<'a>(url: &'a str, namespace: &'a str) -> BoxFuture<'a, Result<Self, StoreError>> {
        Box::pin(async move {
            let (prefix, client) = (Prefix::new(namespace)?, Client::open(url).map_err(StoreError::BadUrl)?);
            let address = client.get_connection_info().addr().to_string();
            let unreachable = |cause| StoreError::Unreachable { address: address.clone(), cause };
            let mut connection = open(&client, RESPONSE_TIMEOUT).await.map_err(unreachable)?;
            match crate::format::upgrade(&mut connection, &prefix).await {
                Ok(()) => Ok(Self { client, prefix, objects: ObjectReader::default(), connection }),
                Err(StoreError::Redis(cause)) => Err(unreachable(cause)),
                Err(error) => Err(error),
            }
        })
    }

    /// The same store, which gets what has left Redis from this source.
    pub fn reading_from(self, source: Arc<dyn ObjectSource>) -> Self {
        Self { objects: ObjectReader::new(source), ..self }
    }

    /// A store on a connection of its own, for reads that block.
    pub(crate) async fn dedicated(&self) -> Result<Self, StoreError> {
        self.with_timeout(RESPONSE_TIMEOUT).await
    }

    pub(crate) async fn with_timeout(&self, timeout: Duration) -> Result<Self, StoreError> {
        Ok(Self { connection: open(&self.client, timeout).await?, ..self.clone() })
    }

    pub(crate) async fn query<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, StoreError> {
        parse(self.send(command).await?)
    }

    /// Sends several commands in one round trip.
    pub(crate) async fn pipeline<T: FromRedisValue>(&self, commands: &Pipeline) -> Result<T, StoreError> {
        parse(self.send_all(commands).await?)
    }

    /// Makes writes that need no condition, in one step, and gives the last one's reply. Unlike [`Self::query`], it
    /// works while Redis is full.
    pub(crate) async fn write<T: FromRedisValue>(&self, commands: &[Cmd]) -> Result<T, StoreError> {
        let mut script = self.script(&WRITE);
        for command in commands {
            let command = self.prefix.apply(command);
            script.arg(words(&command).count());
            words(&command).for_each(|word| _ = script.arg(word));
        }
        self.invoke(&script).await
    }

    /// A call of a script, whose one declared key is the team's prefix.
    pub(crate) fn script(&self, script: &'static Script) -> ScriptInvocation<'static> {
        script.key(self.prefix.as_str())
    }

    pub(crate) async fn invoke<T: FromRedisValue>(&self, script: &ScriptInvocation<'_>) -> Result<T, StoreError> {
        parse(self.send_script(script).await?)
    }

    /// Runs a command that returns one stored message, or nothing.
    pub(crate) async fn message<M: Message + Default>(&self, command: &Cmd) -> Result<Option<M>, StoreError> {
        self.unpack_message(self.query(command).await?).await
    }

    /// Runs a command that returns a list of stored messages. Missing ones are left out.
    pub(crate) async fn messages<M: Message + Default>(&self, command: &Cmd) -> Result<Vec<M>, StoreError> {
        let mut messages = Vec::new();
        for stored in self.query::<Vec<Option<Vec<u8>>>>(command).await? {
            messages.extend(self.unpack_message(stored).await?);
        }
        Ok(messages)
    }

    /// Walks through the team's keys that match a pattern. A key may come twice.
    pub(crate) fn scan(&self, pattern: &str) -> KeyScan<'_> {
        KeyScan { store: self, pattern: format!("{}{pattern}", self.prefix.as_str()), cursor: Some(0) }
    }

    // These three are boxed so that they are compiled once, and not in every service.

    fn send<'a>(&'a self, command: &Cmd) -> BoxFuture<'a, redis::RedisResult<Value>> {
        let command = self.prefix.apply(command);
        Box::pin(async move { command.query_async(&mut self.connection.clone()).await })
    }

    fn send_all<'a>(&'a self, commands: &Pipeline) -> BoxFuture<'a, redis::RedisResult<Value>> {
        let mut prefixed = Pipeline::with_capacity(commands.len());
        commands.cmd_iter().for_each(|command| _ = prefixed.add_command(self.prefix.apply(command)));
        Box::pin(async move {
            match prefixed.is_empty() {
                true => Ok(Value::Array(Vec::new())),
                false => prefixed.query_async(&mut self.connection.clone()).await,
            }
        })
    }

    fn send_script<'a>(&'a self, script: &'a ScriptInvocation<'_>) -> BoxFuture<'a, redis::RedisResult<Value>> {
        Box::pin(async move { script.invoke_async(&mut self.connection.clone()).await })
    }
}

pub(crate) struct KeyScan<'a> {
    store: &'a Store,
    pattern: String,
    cursor: Option<u64>,
}

impl KeyScan<'_> {
    /// The next keys, without the prefix. A batch is never empty.
    pub async fn next_batch(&mut self) -> Result<Option<Vec<String>>, StoreError> {
        while let Some(cursor) = self.cursor {
            let mut scan = redis::cmd("SCAN");
            scan.arg((cursor, "MATCH", &self.pattern, "COUNT", SCAN_BATCH));
            let (next, keys): (u64, Vec<String>) = self.store.query(&scan).await?;
            self.cursor = (next != 0).then_some(next);
            if !keys.is_empty() {
                return Ok(Some(keys.iter().map(|key| self.store.prefix.strip(key).to_owned()).collect()));
            }
        }
        Ok(None)
    }
}

fn parse<T: FromRedisValue>(reply: Value) -> Result<T, StoreError> {
    Ok(redis::from_redis_value(reply).map_err(redis::RedisError::from)?)
}

async fn open(client: &Client, response_timeout: Duration) -> redis::RedisResult<ConnectionManager> {
    let settings = ConnectionManagerConfig::new()
        .set_connection_timeout(Some(CONNECT_TIMEOUT))
        .set_response_timeout(Some(response_timeout))
        .set_number_of_retries(2)
        .set_max_delay(Duration::from_millis(500));
    ConnectionManager::new_with_config(client.clone(), settings).await
}
