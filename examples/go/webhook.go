package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// limitLabel is the label with which a namespace shortens the longest TTL of its Sandboxes.
const limitLabel = "example.com/max-ttl"

// serveWebhook serves the admission webhook, and returns only on an error.
func serveWebhook(client kubernetes.Interface, address, certDir string) error {
	mux := http.NewServeMux()
	mux.HandleFunc("/admit", func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		var sandbox Sandbox
		if json.NewDecoder(r.Body).Decode(&review) != nil || review.Request == nil ||
			json.Unmarshal(review.Request.Object.Raw, &sandbox) != nil {
			http.Error(w, "this is not the review of a Sandbox", http.StatusBadRequest)
			return
		}
		namespace, err := client.CoreV1().Namespaces().Get(r.Context(), review.Request.Namespace, metav1.GetOptions{})
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		limit := maxTTL
		if own, err := time.ParseDuration(namespace.Labels[limitLabel]); err == nil {
			limit = min(limit, own)
		}
		review.Response = admit(&sandbox, limit)
		review.Response.UID, review.Request = review.Request.UID, nil
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review)
	})
	return http.ListenAndServeTLS(address, filepath.Join(certDir, "tls.crt"), filepath.Join(certDir, "tls.key"), mux)
}

// admit fills in a missing TTL, and refuses one above the limit.
func admit(sandbox *Sandbox, limit time.Duration) *admissionv1.AdmissionResponse {
	switch ttl := sandbox.Spec.TTL; {
	case ttl == nil:
		patchType := admissionv1.PatchTypeJSONPatch
		patch := fmt.Sprintf(`[{"op": "add", "path": "/spec/ttl", "value": %q}]`, min(defaultTTL, limit))
		return &admissionv1.AdmissionResponse{Allowed: true, PatchType: &patchType, Patch: []byte(patch)}
	case ttl.Duration > limit:
		message := fmt.Sprintf("spec.ttl may be at most %s", limit)
		return &admissionv1.AdmissionResponse{Result: &metav1.Status{Code: http.StatusForbidden, Message: message}}
	default:
		return &admissionv1.AdmissionResponse{Allowed: true}
	}
}
