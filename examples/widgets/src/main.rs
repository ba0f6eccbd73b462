//! The operator as it is deployed.

#[tokio::main(flavor = "current_thread")]
async fn main() -> kube::Result<()> {
    widgets::run(kube::Client::try_default().await?).await;
    Ok(())
}
