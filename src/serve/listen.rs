//! Takes connections until the service closes, and lets the requests in hand finish.

use std::time::Duration;

use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;

use super::{App, router};

/// For a request's head, and for the next request on an idle connection. It outlasts a proxy's usual minute.
const LONGEST_SILENCE: Duration = Duration::from_secs(75);
const LARGEST_HEAD: usize = 64 << 10;
const LONGEST_FAREWELL: Duration = Duration::from_secs(5);

pub async fn serve(listener: TcpListener, app: App) {
    let (service, routes, open) = (app.service.clone(), TowerToHyperService::new(router(app)), GracefulShutdown::new());
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(LONGEST_SILENCE).max_buf_size(LARGEST_HEAD);
    let mut closing = std::pin::pin!(service.closing());
    loop {
        let accepted = tokio::select! {
            accepted = listener.accept() => accepted,
            () = &mut closing => break,
        };
        match accepted {
            Ok((socket, _)) => {
                let _ = socket.set_nodelay(true);
                tokio::spawn(open.watch(http.serve_connection(TokioIo::new(socket), routes.clone())));
            }
            Err(error) => {
                // Usually no file descriptor is free, and trying again at once would only spin.
                tracing::error!(%error, "a connection could not be taken");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    let _ = tokio::time::timeout(LONGEST_FAREWELL, open.shutdown()).await;
}
