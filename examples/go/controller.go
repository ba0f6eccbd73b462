package main

import (
	"context"
	"log"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	appsinformers "k8s.io/client-go/informers/apps/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
)

// controller feeds a work queue from two informers. A Sandbox and its Deployment have the same key.
type controller struct {
	client      kubernetes.Interface
	dynamic     dynamic.Interface
	sandboxes   cache.SharedIndexInformer
	deployments cache.SharedIndexInformer
	queue       workqueue.TypedRateLimitingInterface[string]
	flawed      bool
}

// run works until ctx ends.
func (c *controller) run(ctx context.Context) error {
	c.queue = workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[string]())
	context.AfterFunc(ctx, c.queue.ShutDown)

	api := c.dynamic.Resource(sandboxes)
	c.sandboxes = cache.NewSharedIndexInformer(&cache.ListWatch{
		ListFunc:  func(options metav1.ListOptions) (runtime.Object, error) { return api.List(ctx, options) },
		WatchFunc: func(options metav1.ListOptions) (watch.Interface, error) { return api.Watch(ctx, options) },
	}, &unstructured.Unstructured{}, 0, nil)
	c.deployments = appsinformers.NewFilteredDeploymentInformer(c.client, metav1.NamespaceAll, 0, nil,
		func(options *metav1.ListOptions) { options.LabelSelector = sandboxLabel })

	handler := cache.ResourceEventHandlerFuncs{
		AddFunc:    c.enqueue,
		UpdateFunc: func(_, object any) { c.enqueue(object) },
		DeleteFunc: c.enqueue,
	}
	for _, informer := range []cache.SharedIndexInformer{c.sandboxes, c.deployments} {
		if _, err := informer.AddEventHandler(handler); err != nil {
			return err
		}
		go informer.Run(ctx.Done())
	}
	if cache.WaitForCacheSync(ctx.Done(), c.sandboxes.HasSynced, c.deployments.HasSynced) {
		for c.processNext(ctx) {
		}
	}
	return nil
}

func (c *controller) enqueue(object any) {
	if key, err := cache.DeletionHandlingMetaNamespaceKeyFunc(object); err == nil {
		c.queue.Add(key)
	}
}

func (c *controller) processNext(ctx context.Context) bool {
	key, shutDown := c.queue.Get()
	if shutDown {
		return false
	}
	defer c.queue.Done(key)
	if err := c.sync(ctx, key); err != nil {
		log.Printf("%s will be tried again: %v", key, err)
		c.queue.AddRateLimited(key)
	} else {
		c.queue.Forget(key)
	}
	return true
}

func (c *controller) sync(ctx context.Context, key string) error {
	cached, exists, err := c.sandboxes.GetStore().GetByKey(key)
	if err != nil || !exists {
		return err
	}
	var sandbox Sandbox
	fields := cached.(*unstructured.Unstructured).Object
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &sandbox); err != nil {
		return err
	}
	left, err := c.reconcile(ctx, &sandbox)
	if left > 0 {
		c.queue.AddAfter(key, left)
	}
	return err
}
