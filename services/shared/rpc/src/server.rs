//! Serving a role's gRPC routes, with health, reflection and metrics, until it is told to stop.

use std::time::Duration;

use futures::StreamExt;
use futures::future::LocalBoxFuture;
use guildhall_store::{DRAIN_TIME, Store};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;
use tonic::service::Routes;
use tonic_health::ServingStatus;
use tonic_reflection::server::Builder as Reflection;
use tracing::warn;

use crate::{Authenticator, CONNECTION_WINDOW_BYTES, MAX_CALLS_AT_ONCE, Role, StartError, http_server, layers, scrape};

/// Work that lasts until shutdown. It is boxed because an `async fn` is compiled again in every crate that awaits it.
pub type Serving = LocalBoxFuture<'static, Result<(), StartError>>;

/// A role's open port.
pub struct Server {
    pub(crate) role: Role,
    pub(crate) listener: std::net::TcpListener,
    pub(crate) authenticator: Authenticator,
    pub(crate) store: Store,
    pub(crate) shutdown: CancellationToken,
    pub(crate) ready: oneshot::Sender<()>,
}

impl Server {
    /// Serves until shutdown, then gives the calls in hand [`DRAIN_TIME`] to end. The role counts as started from here.
    pub fn serve(self, routes: Routes) -> Serving {
        Box::pin(self.run(routes))
    }

    async fn run(self, routes: Routes) -> Result<(), StartError> {
        let (health, health_service) = tonic_health::server::health_reporter();
        let names = self.role.service_names();
        for name in &names {
            health.set_service_status(name, ServingStatus::Serving).await;
        }
        let reflection = || {
            let described = Reflection::configure()
                .register_encoded_file_descriptor_set(guildhall_proto::DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
                .with_service_name("grpc.health.v1.Health");
            names.iter().fold(described, |described, &name| described.with_service_name(name))
        };
        // Health and reflection are added outside the layers: they need no token and make no spans.
        let routes = layers::wrap(routes.into_axum_router(), self.authenticator.clone());
        let routes = Routes::from(routes.route("/metrics", scrape::route(self.authenticator, self.store)))
            .add_service(health_service)
            .add_service(reflection().build_v1().map_err(StartError::service)?)
            .add_service(reflection().build_v1alpha().map_err(StartError::service)?);

        let incoming =
            http_server::connections(tokio::net::TcpListener::from_std(self.listener)?).map(std::io::Result::Ok);
        let stopping = async {
            self.shutdown.cancelled().await;
            for name in names.iter().chain(&[""]) {
                health.set_service_status(name, ServingStatus::NotServing).await;
            }
        };
        let serving = tonic::transport::Server::builder()
            .accept_http1(true)
            .http2_keepalive_interval(Some(Duration::from_secs(30)))
            .max_concurrent_streams(Some(MAX_CALLS_AT_ONCE))
            .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
            .add_routes(routes)
            .serve_with_incoming_shutdown(incoming, stopping);
        let overdue = async {
            self.shutdown.cancelled().await;
            tokio::time::sleep(DRAIN_TIME).await;
        };
        self.ready.send(()).ok();
        tokio::select! {
            served = serving => served?,
            () = overdue => warn!("stopped with calls still open"),
        }
        Ok(())
    }
}
