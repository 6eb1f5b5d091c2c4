//! Calling the other services.

use std::collections::HashMap;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures::future::BoxFuture;
use guildhall_domain::FailureKind;
use guildhall_proto::gateway::gateway_service_client::GatewayServiceClient;
use guildhall_proto::memory::memory_service_client::MemoryServiceClient;
use guildhall_proto::memory::storage_service_client::StorageServiceClient;
use guildhall_proto::router::router_service_client::RouterServiceClient;
use guildhall_proto::runtime::runtime_service_client::RuntimeServiceClient;
use guildhall_proto::scorer::scorer_service_client::ScorerServiceClient;
use guildhall_proto::tools::tools_service_client::ToolsServiceClient;
use guildhall_proto::workflow::application_service_client::ApplicationServiceClient;
use guildhall_proto::workflow::workflow_service_client::WorkflowServiceClient;
use guildhall_store::trace;
use http::{HeaderValue, Request, Response};
use tonic::body::Body;
use tonic::{Code, ConnectError, Status, TimeoutExpired};
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};
use tower::{Service, ServiceExt};
use tracing::{Instrument, Span};

use crate::target::Target;
use crate::telemetry::{record_status, rpc_span};
use crate::{Addresses, MAX_FILE_MESSAGE_BYTES, Role, StartError};

/// The deadline of a call that sets none with `Request::set_timeout`.
const DEFAULT_DEADLINE: Duration = Duration::from_secs(30);
const HEALTH_DEADLINE: Duration = Duration::from_secs(2);

/// Clients for every role, which connect at first use. Cheap to clone.
#[derive(Clone)]
pub struct Clients {
    targets: Arc<HashMap<Role, Arc<Target>>>,
    authorization: HeaderValue,
}

impl Clients {
    pub fn new(addresses: &Addresses, token: &str) -> Result<Self, StartError> {
        let targets = Role::ALL.iter().map(|&role| Ok((role, Arc::new(Target::new(role, addresses.of(role))?))));
        Ok(Self { targets: Arc::new(targets.collect::<Result<_, StartError>>()?), authorization: bearer(token)? })
    }

    /// The same connections, calling as another token's holder.
    pub fn with_token(&self, token: &str) -> Result<Self, StartError> {
        Ok(Self { targets: self.targets.clone(), authorization: bearer(token)? })
    }

    /// A channel to a role, for any of the gRPC services that it serves.
    pub fn channel(&self, role: Role) -> Channel {
        Channel { target: self.targets[&role].clone(), authorization: self.authorization.clone() }
    }

    pub fn gateway(&self) -> GatewayServiceClient<Channel> {
        GatewayServiceClient::new(self.channel(Role::Gateway))
    }

    pub fn router(&self) -> RouterServiceClient<Channel> {
        RouterServiceClient::new(self.channel(Role::Router))
    }

    pub fn runtime(&self) -> RuntimeServiceClient<Channel> {
        RuntimeServiceClient::new(self.channel(Role::Runtime)).max_decoding_message_size(MAX_FILE_MESSAGE_BYTES)
    }

    pub fn tools(&self) -> ToolsServiceClient<Channel> {
        ToolsServiceClient::new(self.channel(Role::Tools)).max_decoding_message_size(MAX_FILE_MESSAGE_BYTES)
    }

    pub fn memory(&self) -> MemoryServiceClient<Channel> {
        MemoryServiceClient::new(self.channel(Role::Memory)).max_decoding_message_size(MAX_FILE_MESSAGE_BYTES)
    }

    pub fn storage(&self) -> StorageServiceClient<Channel> {
        StorageServiceClient::new(self.channel(Role::Memory))
    }

    pub fn scorer(&self) -> ScorerServiceClient<Channel> {
        ScorerServiceClient::new(self.channel(Role::Scorer))
    }

    pub fn workflow(&self) -> WorkflowServiceClient<Channel> {
        WorkflowServiceClient::new(self.channel(Role::Workflow)).max_decoding_message_size(MAX_FILE_MESSAGE_BYTES)
    }

    pub fn applications(&self) -> ApplicationServiceClient<Channel> {
        ApplicationServiceClient::new(self.channel(Role::Workflow))
    }

    /// Asks a role's health service, with no span.
    pub async fn check(&self, role: Role) -> Result<(), Status> {
        let target = &self.targets[&role];
        let mut health = HealthClient::new(target.transport());
        let answer = tokio::time::timeout(HEALTH_DEADLINE, health.check(HealthCheckRequest::default())).await;
        match answer {
            Ok(Ok(answer)) if answer.get_ref().status() == ServingStatus::Serving => Ok(()),
            Ok(Ok(_)) => Err(Status::unavailable(format!("the {role} service is stopping"))),
            _ => Err(target.unreachable()),
        }
    }
}

fn bearer(token: &str) -> Result<HeaderValue, StartError> {
    let mut value = HeaderValue::try_from(format!("Bearer {token}")).map_err(|_| StartError::BadToken)?;
    value.to_str().map_err(|_| StartError::BadToken)?;
    value.set_sensitive(true);
    Ok(value)
}

/// A connection that adds the token, a deadline, and a span if the caller is in one.
#[derive(Clone)]
pub struct Channel {
    target: Arc<Target>,
    authorization: HeaderValue,
}

impl Service<Request<Body>> for Channel {
    type Response = Response<Body>;
    type Error = Status;
    type Future = BoxFuture<'static, Result<Response<Body>, Status>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Status>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, mut request: Request<Body>) -> Self::Future {
        let span = if Span::current().is_none() { Span::none() } else { rpc_span("client", request.uri().path()) };
        let headers = request.headers_mut();
        headers.insert(http::header::AUTHORIZATION, self.authorization.clone());
        if let Some(parent) = HeaderValue::try_from(span.in_scope(trace::traceparent)).ok().filter(|it| !it.is_empty())
        {
            headers.insert(trace::TRACEPARENT, parent);
        }
        let deadline =
            if headers.contains_key("grpc-timeout") { crate::layers::MAX_CALL_TIME } else { DEFAULT_DEADLINE };
        let target = self.target.clone();
        let call = async move {
            let response = match tokio::time::timeout(deadline, target.transport().oneshot(request)).await {
                Ok(Ok(response)) => response,
                Ok(Err(error)) if !is_from::<TimeoutExpired>(&error) => {
                    let mut status = target.unreachable();
                    status.set_source(Arc::new(error));
                    return Err(status);
                }
                _ => {
                    return Err(Status::deadline_exceeded(format!(
                        "the {} service did not answer in time",
                        target.role
                    )));
                }
            };
            record_status(&Span::current(), response.headers());
            Ok(response)
        };
        Box::pin(call.instrument(span))
    }
}

/// What a call that ended with this status did.
pub fn failure_kind(status: &Status) -> FailureKind {
    use Code::{Aborted, Cancelled, DataLoss, DeadlineExceeded, Internal, OutOfRange, Unavailable, Unknown};
    match status.code() {
        _ if is_from::<ConnectError>(status) => FailureKind::Unavailable,
        Aborted => FailureKind::Unavailable,
        // It left this process, and no refusal came back.
        Cancelled | DataLoss | DeadlineExceeded | Internal | OutOfRange | Unavailable | Unknown => {
            FailureKind::Unconfirmed
        }
        _ => FailureKind::Refused,
    }
}

fn is_from<E: std::error::Error + 'static>(error: &(dyn std::error::Error + 'static)) -> bool {
    error.is::<E>() || error.source().is_some_and(is_from::<E>)
}
