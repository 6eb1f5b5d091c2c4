//! `GatewayService`.

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use guildhall_proto::gateway::gateway_service_server::{GatewayService, GatewayServiceServer};
use guildhall_proto::gateway::{ChatRequest, ChatResponse, SendRequest, SendResponse};
use guildhall_rpc::{Caller, MAX_FILE_MESSAGE_BYTES};
use tonic::{Request, Response, Status};

use crate::dispatcher::Dispatcher;
use crate::message::ApiMessage;

pub struct Gateway(Dispatcher);

pub fn service(dispatcher: Dispatcher) -> GatewayServiceServer<Gateway> {
    GatewayServiceServer::new(Gateway(dispatcher)).max_decoding_message_size(MAX_FILE_MESSAGE_BYTES)
}

#[tonic::async_trait]
impl GatewayService for Gateway {
    type ChatStream = BoxStream<'static, Result<ChatResponse, Status>>;

    async fn send(&self, request: Request<SendRequest>) -> Result<Response<SendResponse>, Status> {
        let caller = Caller::of(&request)?.clone();
        let answer = self.0.submit(request.into_inner().into(), &caller).await?;
        Ok(Response::new(SendResponse { message_id: answer.message_id.clone(), result: Some(answer.whole().await?) }))
    }

    async fn chat(&self, request: Request<ChatRequest>) -> Result<Response<Self::ChatStream>, Status> {
        let caller = Caller::of(&request)?.clone();
        let message = ApiMessage { stream: true, ..request.into_inner().message.unwrap_or_default().into() };
        let answer = self.0.submit(message, &caller).await?;
        let message_id = answer.message_id.clone();
        let respond = move |event| ChatResponse { message_id: message_id.clone(), event: Some(event) };
        Ok(Response::new(answer.pieces().map_ok(respond).boxed()))
    }
}

impl From<SendRequest> for ApiMessage {
    fn from(SendRequest { agent_id, text, user, request_id, files }: SendRequest) -> Self {
        Self { agent_id, text, user, history: None, retry_key: request_id, files, stream: false, text_only: false }
    }
}
