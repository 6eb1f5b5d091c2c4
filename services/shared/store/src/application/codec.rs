//! How a collection's values become bytes.

use std::marker::PhantomData;

use prost::Message;

use crate::{StoreError, decode};

pub trait Codec: 'static {
    type Value: Send + 'static;

    fn encode(value: &Self::Value) -> Vec<u8>;

    fn decode(bytes: Vec<u8>) -> Result<Self::Value, StoreError>;
}

/// A protobuf message.
pub struct Proto<M>(PhantomData<M>);

/// UTF-8 text.
pub struct Text;

/// Bytes as they are.
pub struct Bytes;

impl<M: Message + Default + 'static> Codec for Proto<M> {
    type Value = M;

    fn encode(value: &M) -> Vec<u8> {
        value.encode_to_vec()
    }

    fn decode(bytes: Vec<u8>) -> Result<M, StoreError> {
        decode(&bytes)
    }
}

impl Codec for Text {
    type Value = String;

    fn encode(value: &String) -> Vec<u8> {
        value.as_bytes().to_vec()
    }

    fn decode(bytes: Vec<u8>) -> Result<String, StoreError> {
        Ok(redis::from_redis_value(redis::Value::BulkString(bytes)).map_err(redis::RedisError::from)?)
    }
}

impl Codec for Bytes {
    type Value = Vec<u8>;

    fn encode(value: &Vec<u8>) -> Vec<u8> {
        value.clone()
    }

    fn decode(bytes: Vec<u8>) -> Result<Vec<u8>, StoreError> {
        Ok(bytes)
    }
}
