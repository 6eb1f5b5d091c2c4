//! Calls from web pages.

use guildhall_tests::{Reply, Stack, TOKEN, http, json};
use reqwest::{Method, Response};

use super::{chat, post};

fn allowed(response: &Response) -> (u16, Option<&str>) {
    let origin = response.headers().get("access-control-allow-origin");
    (response.status().as_u16(), origin.map(|origin| origin.to_str().unwrap()))
}

#[tokio::test]
async fn a_listed_page_may_call_with_a_token_and_no_other_page_can_read_an_answer() {
    let config = json!({ "api": { "allowedOrigins": ["https://chat.example.com", "http://localhost:*"] } });
    let stack = Stack::with(config).start().await;
    stack.model.respond(|_| Reply::text("hello"));
    let preflight = async |path: &str, origin: &str| {
        let request = http().request(Method::OPTIONS, stack.url(path)).header("origin", origin);
        let request = request.header("access-control-request-headers", "authorization,x-stainless-os");
        request.header("access-control-request-method", "POST").send().await.unwrap()
    };
    let (page, stranger) = ("https://chat.example.com", "https://chat.example.com.evil.test");
    for path in ["/v1/chat/completions", "/v1/responses", "/v1/models/ada", "/mcp"] {
        for origin in [page, "http://localhost:5173"] {
            let response = preflight(path, origin).await;
            assert_eq!(allowed(&response), (204, Some(origin)));
            assert_eq!(response.headers()["access-control-allow-headers"], "authorization,x-stainless-os");
        }
        for origin in [stranger, "http://localhost.evil.test:80", "null"] {
            let response = preflight(path, origin).await;
            assert_eq!(allowed(&response), (403, None));
            assert!(response.text().await.unwrap().contains("api.allowedOrigins"));
        }
    }
    assert_eq!(allowed(&preflight("/", page).await).1, None, "the console is for its own pages alone");

    let body = json!({ "model": "ada", "messages": chat(&["hi"]), "stream": true });
    let call =
        async |path, token, origin| post(&stack, token, path, &body).header("origin", origin).send().await.unwrap();
    assert_eq!(allowed(&call("/v1/chat/completions", TOKEN, page).await), (200, Some(page)));
    assert_eq!(allowed(&call("/v1/chat/completions", "wrong", page).await), (401, Some(page)));
    assert_eq!(allowed(&call("/v1/chat/completions", TOKEN, stranger).await), (200, None));
    assert_eq!(allowed(&call("/mcp", TOKEN, stranger).await), (403, None));

    let slash = stack.cli(&["config", "patch", r#"{"api": {"allowedOrigins": ["https://a.test/"]}}"#]).await;
    assert!(slash.code != 0 && format!("{slash:?}").contains("is not an origin"), "{slash:?}");
}
