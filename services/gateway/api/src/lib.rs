//! How programs talk to agents and look after the installation.

mod admin;
mod answer;
mod conversations;
mod dispatcher;
mod grpc;
mod hooks;
mod http;
mod http_error;
mod mcp;
mod message;
mod openai;
mod origins;
mod pictures;
mod speaker;
mod unverified;

use guildhall_rpc::Context;
use guildhall_store::ConfigFeed;
use tonic::service::Routes;

use self::admin::Admin;
use self::conversations::Conversations;
pub use self::dispatcher::Dispatcher;
pub use self::http::Http;
pub use self::unverified::{Unread, UnverifiedBodies};

pub fn grpc_routes(dispatcher: Dispatcher, context: &Context, feed: ConfigFeed) -> Routes {
    let gateway = grpc::service(dispatcher, Conversations::new(context, feed));
    Routes::new(gateway).add_service(Admin::service(context.store.clone()))
}
