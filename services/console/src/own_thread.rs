//! The console's pages are made on a thread of their own. One can hold megabytes of Markdown, and the gateway's thread
//! must stay free for chat.

use std::io;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio_util::task::AbortOnDropHandle;
use tracing::dispatcher;

pub struct OwnThread {
    handle: Handle,
    runtime: Option<Runtime>,
}

impl OwnThread {
    pub fn start() -> io::Result<Arc<Self>> {
        let dispatch = dispatcher::get_default(Clone::clone);
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("console")
            .on_thread_start(move || std::mem::forget(dispatcher::set_default(&dispatch)))
            .enable_all()
            .build()?;
        Ok(Arc::new(Self { handle: runtime.handle().clone(), runtime: Some(runtime) }))
    }
}

impl Drop for OwnThread {
    /// A plain drop would wait for the thread, which an async task may not do.
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

pub async fn serve(State(thread): State<Arc<OwnThread>>, request: Request, next: Next) -> Response {
    let page = AbortOnDropHandle::new(thread.handle.spawn(next.run(request)));
    page.await.unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
}
