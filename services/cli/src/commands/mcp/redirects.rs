//! Learning the address that a browser was sent to after a sign-in: from the browser itself, or pasted by a person.

use std::io::{BufRead, Read};

use axum::Router;
use axum::extract::RawQuery;
use guildhall_rpc::http_server;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::output;

const MAX_PASTED_BYTES: u64 = 1 << 20;

pub struct Redirect {
    pub address: String,
    browser: Option<oneshot::Sender<String>>,
}

impl Redirect {
    /// Shows a text in the browser, if that is where the address came from.
    pub fn answer(self, text: &str) {
        self.browser.map(|browser| browser.send(text.to_owned()));
    }
}

pub struct Redirects {
    received: mpsc::Receiver<Redirect>,
    stop: CancellationToken,
    server: Option<JoinHandle<()>>,
}

impl Redirects {
    pub async fn watch(redirect_url: &str) -> Self {
        let ((sender, received), stop) = (mpsc::channel(1), CancellationToken::new());
        let server = listen(redirect_url).await.map(|(listener, url)| {
            tokio::spawn(http_server::serve(listener, routes(url, sender.clone()), stop.clone()))
        });
        // A read of the terminal can't be cancelled, and one on the runtime's threads would keep the process alive.
        std::thread::spawn(move || {
            let lines = std::io::stdin().lock().take(MAX_PASTED_BYTES).lines().map_while(Result::ok);
            let mut pasted = lines.filter(|line| !line.trim().is_empty());
            pasted.try_for_each(|address| sender.blocking_send(Redirect { address, browser: None })).ok();
        });
        Self { received, stop, server }
    }

    /// `None` once no more can come.
    pub async fn next(&mut self) -> Option<Redirect> {
        self.received.recv().await
    }

    /// Waits until the browser has its answer.
    pub async fn close(self) {
        drop(self.received);
        self.stop.cancel();
        if let Some(server) = self.server {
            server.await.ok();
        }
    }
}

/// Only on loopback. Any other address is somebody else's to serve.
async fn listen(redirect_url: &str) -> Option<(TcpListener, Url)> {
    let url = Url::parse(redirect_url).ok().filter(|url| url.scheme() == "http")?;
    let host = match url.host_str()? {
        "127.0.0.1" | "localhost" => "127.0.0.1",
        "[::1]" => "::1",
        _ => return None,
    };
    let bound = TcpListener::bind((host, url.port_or_known_default()?)).await;
    let listener =
        bound.inspect_err(|why| output::note(format!("Can't listen at {url} ({why}), so paste the address.")));
    Some((listener.ok()?, url))
}

fn routes(mut url: Url, sender: mpsc::Sender<Redirect>) -> Router {
    Router::new().fallback(move |RawQuery(query): RawQuery| async move {
        let (browser, answer) = oneshot::channel();
        // A browser asks for an icon too.
        if query.is_some() {
            url.set_query(query.as_deref());
            sender.send(Redirect { address: url.into(), browser: Some(browser) }).await.ok();
        } else {
            drop(browser);
        }
        answer.await.unwrap_or_else(|_| "This is not the answer to a sign-in.".to_owned())
    })
}
