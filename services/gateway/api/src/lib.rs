//! How programs talk to agents and look after the installation.

mod admin;
mod answer;
mod completions;
mod dispatcher;
mod grpc;
mod hooks;
mod http;
mod http_error;
mod message;
mod openai;

use guildhall_store::Store;
use tonic::service::Routes;

use self::admin::Admin;
pub use self::dispatcher::Dispatcher;
pub use self::http::Http;

pub fn grpc_routes(dispatcher: Dispatcher, store: Store) -> Routes {
    Routes::new(grpc::service(dispatcher)).add_service(Admin::service(store))
}
