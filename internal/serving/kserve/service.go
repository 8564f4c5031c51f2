package kserve

import (
	"fmt"
	"regexp"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/tiltyard/tiltyard/internal/fault"
)

var (
	// fetchFailure matches the last words of KServe's storage initializer, which it reports like an engine's.
	fetchFailure = regexp.MustCompile(`(?i)storage.initializer|kserve.storage|boto`)
	// plainReason matches a reason that is one word. Some of KServe's are sentences that hold addresses.
	plainReason = regexp.MustCompile(`^[A-Za-z]{1,64}$`)
)

// service is what is read of an InferenceService. Its status may be absent.
type service struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Status   struct {
		Address struct {
			URL string `json:"url"`
		} `json:"address"`
		Conditions  []condition `json:"conditions"`
		ModelStatus struct {
			TransitionStatus string `json:"transitionStatus"`
			// Copies counts the pods that are ready.
			Copies struct {
				Total int `json:"totalCopies"`
			} `json:"copies"`
			LastFailureInfo struct {
				Reason   string `json:"reason"`
				Message  string `json:"message"`
				ExitCode int    `json:"exitCode"`
			} `json:"lastFailureInfo"`
		} `json:"modelStatus"`
	} `json:"status"`

	Raw object `json:"-"`
}

type condition struct {
	Type               string `json:"type"`
	Status             string `json:"status"`
	Reason             string `json:"reason"`
	LastTransitionTime string `json:"lastTransitionTime"`
}

func parse(u *unstructured.Unstructured) (*service, error) {
	s := &service{}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, s)
	s.Raw = u.Object
	return s, err
}

func (s *service) readiness() condition {
	for _, c := range s.Status.Conditions {
		if c.Type == "Ready" {
			return c
		}
	}
	return condition{}
}

func (s *service) ready() bool    { return s.readiness().Status == "True" && s.Status.Address.URL != "" }
func (s *service) deleting() bool { return s.Metadata.DeletionTimestamp != nil }

// since is when the service last became ready or ceased to be.
func (s *service) since() time.Time {
	if at, err := time.Parse(time.RFC3339, s.readiness().LastTransitionTime); err == nil {
		return at
	}
	return s.Metadata.CreationTimestamp.Time
}

func (s *service) waitingFor() string {
	const replica = "Waiting for the cluster to find room for the engine, fetch its weights and load them"
	switch c := s.readiness(); {
	case s.ready():
		return "Waiting for the engine to answer its first request."
	case c.Status == "":
		return "Waiting for KServe to take up the service."
	case plainReason.MatchString(c.Reason):
		return replica + " (" + c.Reason + ")."
	}
	return replica + "."
}

// failure is nil unless KServe has given up. Its message is a pod's output, with addresses and paths,
// and so goes only to the log.
func (s *service) failure() *fault.Error {
	info := s.Status.ModelStatus.LastFailureInfo
	cause := fmt.Errorf("%s: %s: %s", s.Metadata.Name, info.Reason, info.Message)
	switch transition := s.Status.ModelStatus.TransitionStatus; {
	case s.invalid():
		return fault.New(fault.EngineFailed, "KServe rejected the service (%s).", info.Reason).WithHint(operatorHint).WithCause(cause)
	case transition != "BlockedByFailedLoad":
		return nil
	case fetchFailure.MatchString(info.Message):
		return notFetched(cause)
	}
	return fault.New(fault.EngineFailed, "The model's engine failed to load (exit code %d).", info.ExitCode).
		WithHint("The server's log has its last output. If the checkpoint works elsewhere, the operator may need a newer image or more memory.").
		WithCause(cause)
}

func notFetched(cause error) *fault.Error {
	return fault.New(fault.EngineFailed, "KServe could not fetch the weights from the artifact store.").
		WithHint("If this lasts, the operator can check the credentials on the engines' service account.").WithCause(cause).Retry(0)
}

func (s *service) invalid() bool { return s.Status.ModelStatus.TransitionStatus == "InvalidSpec" }

func (s *service) template() string {
	template, _, _ := unstructured.NestedString(s.Raw, "spec", "predictor", "annotations", templateAnnotation)
	return template
}

// limit returns how many of a resource the engine's container has.
func (s *service) limit(name string) int {
	field, _, _ := unstructured.NestedFieldNoCopy(s.Raw, "spec", "predictor", "containers")
	containers, _ := field.(list)
	if len(containers) == 0 {
		return 0
	}
	container, _ := containers[0].(object)
	value, _, _ := unstructured.NestedFieldNoCopy(container, "resources", "limits", name)
	count, _ := strconv.Atoi(fmt.Sprint(value))
	return count
}
