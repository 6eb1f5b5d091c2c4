//! `GatewayService`.

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use guildhall_proto::gateway::gateway_service_server::{GatewayService, GatewayServiceServer};
use guildhall_proto::gateway::{ChatRequest, ChatResponse, SendRequest, SendResponse};
use guildhall_rpc::{Caller, MAX_FILE_MESSAGE_BYTES};
use tonic::{Request, Response, Status};

use super::Desk;
use super::ask::Ask;

impl Desk {
    pub fn service(self) -> GatewayServiceServer<Self> {
        GatewayServiceServer::new(self).max_decoding_message_size(MAX_FILE_MESSAGE_BYTES)
    }
}

#[tonic::async_trait]
impl GatewayService for Desk {
    type ChatStream = BoxStream<'static, Result<ChatResponse, Status>>;

    async fn send(&self, request: Request<SendRequest>) -> Result<Response<SendResponse>, Status> {
        let caller = Caller::of(&request)?.clone();
        let answer = self.submit(request.into_inner().into(), &caller).await?;
        Ok(Response::new(SendResponse { message_id: answer.message_id.clone(), result: Some(answer.whole().await?) }))
    }

    async fn chat(&self, request: Request<ChatRequest>) -> Result<Response<Self::ChatStream>, Status> {
        let caller = Caller::of(&request)?.clone();
        let ask = Ask { stream: true, ..request.into_inner().message.unwrap_or_default().into() };
        let answer = self.submit(ask, &caller).await?;
        let message_id = answer.message_id.clone();
        let respond = move |event| ChatResponse { message_id: message_id.clone(), event: Some(event) };
        Ok(Response::new(answer.pieces().map_ok(respond).boxed()))
    }
}

impl From<SendRequest> for Ask {
    fn from(SendRequest { agent_id, text, user, request_id, files }: SendRequest) -> Self {
        Self { agent_id, text, user, history: None, retry_key: request_id, files, stream: false }
    }
}
