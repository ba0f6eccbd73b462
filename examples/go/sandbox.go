package main

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// sandboxLabel holds the name of the Sandbox that a Deployment or a pod belongs to.
	sandboxLabel = "example.com/sandbox"
	defaultTTL   = 8 * time.Hour
	maxTTL       = 7 * 24 * time.Hour

	phaseStarting = "Starting"
	phaseRunning  = "Running"
	phaseExpired  = "Expired"
)

var (
	groupVersion = schema.GroupVersion{Group: "example.com", Version: "v1"}
	sandboxes    = groupVersion.WithResource("sandboxes")
)

// Sandbox runs an image for a limited time.
type Sandbox struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              SandboxSpec   `json:"spec"`
	Status            SandboxStatus `json:"status"`
}

type SandboxSpec struct {
	Image string `json:"image"`
	// TTL counts from the creation of the Sandbox.
	TTL *metav1.Duration `json:"ttl,omitempty"`
}

type SandboxStatus struct {
	Phase string `json:"phase,omitempty"`
}

func (s *Sandbox) expiresAt() time.Time {
	if s.Spec.TTL == nil {
		return s.CreationTimestamp.Add(defaultTTL)
	}
	return s.CreationTimestamp.Add(s.Spec.TTL.Duration)
}

func (s *Sandbox) deployment() *appsv1.Deployment {
	labels := map[string]string{sandboxLabel: s.Name}
	owner := metav1.NewControllerRef(s, groupVersion.WithKind("Sandbox"))
	return &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{
			Name:            s.Name,
			Namespace:       s.Namespace,
			Labels:          labels,
			OwnerReferences: []metav1.OwnerReference{*owner},
		},
		Spec: appsv1.DeploymentSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: s.Spec.Image}}},
			},
		},
	}
}
