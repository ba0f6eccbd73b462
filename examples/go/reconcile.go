package main

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// reconcile brings one Sandbox up to date, and returns how long it has left to run.
func (c *controller) reconcile(ctx context.Context, sandbox *Sandbox) (time.Duration, error) {
	if sandbox.DeletionTimestamp != nil || sandbox.Status.Phase == phaseExpired {
		return 0, nil
	}
	left := time.Until(sandbox.expiresAt())
	switch {
	case left > 0:
		return left, c.keepRunning(ctx, sandbox)
	case c.flawed:
		return 0, c.expireFlawed(ctx, sandbox)
	default:
		return 0, c.expire(ctx, sandbox)
	}
}

// expireFlawed has the bug. An expired Sandbox is never looked at again, so if the deletion fails, or the controller
// dies between the two writes, the Deployment runs for ever.
func (c *controller) expireFlawed(ctx context.Context, sandbox *Sandbox) error {
	if err := c.setPhase(ctx, sandbox, phaseExpired); err != nil {
		return err
	}
	return c.deleteDeployment(ctx, sandbox)
}

// expire is the repair: it records the phase only once the work is done.
func (c *controller) expire(ctx context.Context, sandbox *Sandbox) error {
	if err := c.deleteDeployment(ctx, sandbox); err != nil {
		return err
	}
	return c.setPhase(ctx, sandbox, phaseExpired)
}

func (c *controller) keepRunning(ctx context.Context, sandbox *Sandbox) error {
	cached, exists, err := c.deployments.GetStore().GetByKey(sandbox.Namespace + "/" + sandbox.Name)
	if err != nil {
		return err
	}
	if !exists {
		deployments := c.client.AppsV1().Deployments(sandbox.Namespace)
		// If the cache is only behind, this fails as AlreadyExists and is tried again.
		if _, err := deployments.Create(ctx, sandbox.deployment(), metav1.CreateOptions{}); err != nil {
			return err
		}
		return c.setPhase(ctx, sandbox, phaseStarting)
	}
	deployment := cached.(*appsv1.Deployment)
	if !metav1.IsControlledBy(deployment, sandbox) {
		return fmt.Errorf("the Deployment %s belongs to somebody else", deployment.Name)
	}
	if deployment.Status.AvailableReplicas == 0 {
		return c.setPhase(ctx, sandbox, phaseStarting)
	}
	return c.setPhase(ctx, sandbox, phaseRunning)
}

// deleteDeployment asks the server, since the cache may not hold a Deployment that was just made.
func (c *controller) deleteDeployment(ctx context.Context, sandbox *Sandbox) error {
	deployments := c.client.AppsV1().Deployments(sandbox.Namespace)
	deployment, err := deployments.Get(ctx, sandbox.Name, metav1.GetOptions{})
	if err == nil && metav1.IsControlledBy(deployment, sandbox) {
		err = deployments.Delete(ctx, sandbox.Name, *metav1.NewPreconditionDeleteOptions(string(deployment.UID)))
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

func (c *controller) setPhase(ctx context.Context, sandbox *Sandbox, phase string) error {
	if sandbox.Status.Phase == phase {
		return nil
	}
	sandbox.Status.Phase = phase
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(sandbox)
	if err != nil {
		return err
	}
	api := c.dynamic.Resource(sandboxes).Namespace(sandbox.Namespace)
	_, err = api.UpdateStatus(ctx, &unstructured.Unstructured{Object: fields}, metav1.UpdateOptions{})
	return err
}
