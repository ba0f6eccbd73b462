// Command sandbox-controller runs a Deployment for each Sandbox, and deletes it when the Sandbox's time is up.
package main

import (
	"cmp"
	"context"
	"flag"
	"log"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

func main() {
	flawed := flag.Bool("flawed", os.Getenv("FLAWED") != "", "have the bug that exploration finds; also $FLAWED")
	elect := flag.Bool("leader-elect", false, "work only while holding a Lease")
	certDir := flag.String("webhook-cert-dir", "", "serve the webhook with the tls.crt and tls.key of this folder")
	address := flag.String("webhook-address", ":9443", "where the webhook listens")
	flag.Parse()

	// This reads $KUBECONFIG or ~/.kube/config, and without either the credentials of the pod.
	overrides := &clientcmd.ConfigOverrides{}
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), overrides)
	config, err := loader.ClientConfig()
	check(err)
	client := kubernetes.NewForConfigOrDie(config)
	c := &controller{client: client, dynamic: dynamic.NewForConfigOrDie(config), flawed: *flawed}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if *certDir != "" {
		go func() { check(serveWebhook(client, *address, *certDir)) }()
	}
	if !*elect {
		check(c.run(ctx))
		return
	}
	namespace, _, err := loader.Namespace()
	check(err)
	lead(ctx, client, namespace, func(ctx context.Context) { check(c.run(ctx)) })
}

// lead calls work once this process holds the Lease, and returns when ctx ends. Losing the Lease is fatal.
func lead(ctx context.Context, client kubernetes.Interface, namespace string, work func(context.Context)) {
	host, _ := os.Hostname()
	// A restarted container keeps its pod's name, and must not take its predecessor's Lease for its own.
	identity := cmp.Or(os.Getenv("POD_NAME"), host) + "_" + strconv.FormatInt(time.Now().UnixNano(), 36)
	leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: namespace, Name: "sandbox-controller"},
			Client:     client.CoordinationV1(),
			LockConfig: resourcelock.ResourceLockConfig{Identity: identity},
		},
		LeaseDuration:   15 * time.Second,
		RenewDeadline:   10 * time.Second,
		RetryPeriod:     2 * time.Second,
		ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: work,
			OnStoppedLeading: func() {
				if ctx.Err() == nil {
					log.Fatal("lost the Lease")
				}
			},
		},
	})
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
