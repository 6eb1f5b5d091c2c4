use std::time::Duration;

use prost::Message;
use redis::aio::{ConnectionManager, ConnectionManagerConfig};
use redis::{Client, Cmd, FromRedisValue, Pipeline};

use crate::StoreError;

/// The version of what is stored. A change that an older reader would misread raises it, and brings a migration.
pub const FORMAT: u32 = 1;
pub(crate) const FORMAT_KEY: &str = "format";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// Longer than any blocking read, and than a slow disk's sync.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(10);

/// A shared connection to Redis that reconnects by itself. Cheap to clone.
#[derive(Clone)]
pub struct Store {
    pub(crate) client: Client,
    connection: ConnectionManager,
}

impl Store {
    /// Connects, and refuses a store that a newer version wrote.
    pub async fn connect(url: &str) -> Result<Self, StoreError> {
        let client = Client::open(url).map_err(StoreError::BadUrl)?;
        let address = client.get_connection_info().addr().to_string();
        let unreachable = |cause| StoreError::Unreachable { address: address.clone(), cause };
        let mut connection = open(&client).await.map_err(unreachable)?;
        let (found,): (u32,) = redis::pipe()
            .set_nx(FORMAT_KEY, FORMAT)
            .ignore()
            .get(FORMAT_KEY)
            .query_async(&mut connection)
            .await
            .map_err(unreachable)?;
        if found > FORMAT {
            return Err(StoreError::NewerFormat { found, known: FORMAT });
        }
        Ok(Self { client, connection })
    }

    /// A store on a connection of its own, for reads that block.
    pub(crate) async fn dedicated(&self) -> Result<Self, StoreError> {
        Ok(Self { client: self.client.clone(), connection: open(&self.client).await? })
    }

    /// The connection, for a script or a typed command.
    pub(crate) fn connection(&self) -> ConnectionManager {
        self.connection.clone()
    }

    pub(crate) async fn query<T: FromRedisValue>(&self, command: &Cmd) -> Result<T, StoreError> {
        Ok(command.query_async(&mut self.connection()).await?)
    }

    /// Sends several commands in one round trip.
    pub(crate) async fn pipeline<T: FromRedisValue>(&self, commands: &Pipeline) -> Result<T, StoreError> {
        Ok(commands.query_async(&mut self.connection()).await?)
    }

    /// Runs a command that returns one stored message, or nothing.
    pub(crate) async fn message<M: Message + Default>(&self, command: &Cmd) -> Result<Option<M>, StoreError> {
        self.query::<Option<Vec<u8>>>(command).await?.as_deref().map(decode).transpose()
    }

    /// Runs a command that returns a list of stored messages. Missing ones are left out.
    pub(crate) async fn messages<M: Message + Default>(&self, command: &Cmd) -> Result<Vec<M>, StoreError> {
        self.query::<Vec<Option<Vec<u8>>>>(command).await?.iter().flatten().map(|bytes| decode(bytes)).collect()
    }
}

/// Reads a stored message.
pub(crate) fn decode<M: Message + Default>(bytes: &[u8]) -> Result<M, StoreError> {
    Ok(M::decode(bytes)?)
}

async fn open(client: &Client) -> redis::RedisResult<ConnectionManager> {
    let settings = ConnectionManagerConfig::new()
        .set_connection_timeout(Some(CONNECT_TIMEOUT))
        .set_response_timeout(Some(RESPONSE_TIMEOUT))
        .set_number_of_retries(2)
        .set_max_delay(Duration::from_millis(500));
    ConnectionManager::new_with_config(client.clone(), settings).await
}
