//go:build cluster

package kservetest

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// progressDeadline is what KServe gives every Deployment.
const progressDeadline = 600 * time.Second

// deployment holds a service's pods, the newest last.
type deployment struct {
	pods []*pod
	// seen is what KServe saw when it last woke.
	seen string
}

func (d *deployment) newest() *pod { return d.pods[len(d.pods)-1] }

// serving returns the address of the newest pod that is ready.
func (d *deployment) serving() string {
	for _, p := range slices.Backward(d.pods) {
		if url := p.state().url; url != "" {
			return url
		}
	}
	return ""
}

func (d *deployment) stop(which func(*pod) bool) {
	d.pods = slices.DeleteFunc(d.pods, func(p *pod) bool {
		doomed := which(p)
		if doomed {
			p.stop()
		}
		return doomed
	})
}

// rollOut replaces the pod when its template has changed. Unless the strategy says otherwise, one that is
// ready stays until its successor is.
func (c *Controller) rollOut(ctx context.Context, d *deployment, service *unstructured.Unstructured) {
	template, _, _ := unstructured.NestedMap(service.Object, "spec", "predictor")
	kind, _, _ := unstructured.NestedString(template, "deploymentStrategy", "type")
	surge, _, _ := unstructured.NestedFieldNoCopy(template, "deploymentStrategy", "rollingUpdate", "maxSurge")
	for _, field := range []string{"minReplicas", "maxReplicas", "scaleMetric", "scaleTarget", "deploymentStrategy"} {
		delete(template, field)
	}
	if len(d.pods) == 0 || !reflect.DeepEqual(d.newest().template, template) {
		d.stop(func(p *pod) bool { return kind == "Recreate" || surge == int64(0) || p.state().url == "" })
		d.pods = append(d.pods, c.createPod(ctx, service, template))
	}
	newest := d.newest()
	if !newest.scheduled && newest.cards() <= c.freeCards() {
		c.startPod(ctx, newest)
	}
	if !newest.scheduled {
		c.patch(ctx, c.pods(), newest.name, object{"status": object{"conditions": []any{
			object{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"},
		}}}, "status")
	}
	if newest.state().url != "" {
		d.stop(func(p *pod) bool { return p != newest })
	}
}

func (c *Controller) freeCards() int {
	free := c.Cards
	for _, d := range c.deployments {
		for _, p := range d.pods {
			if p.scheduled {
				free -= p.cards()
			}
		}
	}
	return free
}

// address passes requests on to a service's ready pod.
type address struct {
	*httptest.Server
	target atomic.Value
}

func (a *address) leadTo(url string) { a.target.Store(strings.TrimPrefix(url, "http://")) }

func (c *Controller) addressOf(name string) *address {
	if c.addresses[name] == nil {
		a := &address{}
		a.leadTo("")
		a.Server = httptest.NewServer(&httputil.ReverseProxy{
			Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", fmt.Sprint(a.target.Load()) },
			Transport: &http.Transport{DisableKeepAlives: true}, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		})
		c.addresses[name] = a
	}
	return c.addresses[name]
}
